functions {
  vector between_arms(vector drug_effect, array[,] int drug) {
    return append_row(0, drug_effect)[drug[2]] - append_row(0, drug_effect)[drug[1]];
  }
}
data {
  int S, D;
  array[2, S] int drug, events;
  array[S] int patients;
  int non_centre;
}
parameters {
  vector[S] baseline;
  vector[D - 1] drug_effect;
  real<lower=0> tau;
  vector<offset=(non_centre ? between_arms(drug_effect, drug) : zeros_vector(S)),
         multiplier=(non_centre ? tau : 1)>[S] contrast;
}
model {
  baseline ~ normal(0, 3);
  drug_effect ~ normal(0, 2);
  tau ~ normal(0, 0.5);
  contrast ~ normal(between_arms(drug_effect, drug), tau);
  events[1] ~ binomial_logit(patients, baseline);
  events[2] ~ binomial_logit(patients, baseline + contrast);
}
generated quantities {
  vector[D - 1] odds_ratio = exp(drug_effect);
  real next_trial = normal_rng(drug_effect[D - 1], tau);
}
