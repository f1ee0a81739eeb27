data {
  int N, A;
  array[N] int animal;
  vector[N] male, y;
  matrix[A, A] kinship;
  int non_centre;
}
transformed data {
  matrix[A, A] root = cholesky_decompose(kinship);
}
parameters {
  real mu, b_male;
  real<lower=0> genetic_sd, sigma;
  vector<multiplier=(non_centre ? genetic_sd : 1)>[A] breeding_value;
}
transformed parameters {
  vector[N] fitted = mu + b_male * male + breeding_value[animal];
}
model {
  mu ~ normal(0, 10);
  b_male ~ normal(0, 2);
  genetic_sd ~ normal(0, 1);
  sigma ~ normal(0, 2);
  breeding_value ~ multi_normal_cholesky(zeros_vector(A), genetic_sd * root);
  y ~ normal(fitted, sigma);
}
generated quantities {
  real heritability = square(genetic_sd) / (square(genetic_sd) + square(sigma));
}
