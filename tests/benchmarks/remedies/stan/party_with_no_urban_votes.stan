data {
  int N;
  vector[N] income, urban;
  array[N, 3] int votes;
  int add_prior;
}
parameters {
  vector[2] base, b_income, b_urban;
}
model {
  if (add_prior) b_urban ~ normal(0, 2.5);
  for (n in 1:N)
    votes[n] ~ multinomial_logit(append_row(base + b_income * income[n] + b_urban * urban[n], 0));
}
generated quantities {
  vector[3] rural_share = softmax(append_row(base, 0));
  vector[3] urban_share = softmax(append_row(base + b_urban, 0));
}
