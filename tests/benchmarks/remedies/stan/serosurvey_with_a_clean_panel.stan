data {
  int G;
  array[G] int tested;
  array[G] int positive;
  int cases;
  int detected;
  int controls;
  int cleared;
  int bound;
}
parameters {
  vector<lower=0, upper=1>[G] prevalence;
  real<lower=0, upper=1> sensitivity;
  real<lower=0, upper=(bound ? 1 : positive_infinity())> specificity;
}
transformed parameters {
  vector[G] apparent = prevalence * sensitivity + (1 - prevalence) * (1 - specificity);
}
model {
  prevalence ~ beta(1, 4);
  detected ~ binomial(cases, sensitivity);
  cleared ~ binomial(controls, specificity);
  positive ~ binomial(tested, apparent);
}
generated quantities {
  real overall = dot_product(prevalence, to_vector(tested)) / sum(tested);
}
