data {
  vector[2] dose;
  matrix[2, 4] ratings;
  int identify, add_prior;
}
parameters {
  array[1 - identify] real alpha;
  real beta;
  ordered[3] cut;
}
transformed parameters {
  matrix[2, 4] chance;
  for (arm in 1:2) {
    vector[3] at_most = inv_logit(cut - (sum(alpha) + beta * dose[arm]));
    chance[arm] = (append_row(at_most, 1) - append_row(0, at_most))';
  }
}
model {
  alpha ~ normal(0, add_prior ? 0.5 : 100);
  cut ~ normal(0, add_prior ? 2 : 100);
  beta ~ normal(0, 2);
  target += ratings .* log(chance);
}
generated quantities {
  real odds_ratio = exp(beta);
}
