data {
  int T;
  vector[T] cancelled;
  int remaining, add_prior;
}
parameters {
  real<lower=0, upper=1> mean_churn;
  real<lower=0> concentration;
}
transformed parameters {
  vector[T] churn = mean_churn ./ (1 + linspaced_vector(T, 0, T - 1) / concentration);
}
model {
  mean_churn ~ beta(2, 5);
  if (add_prior) {
    concentration ~ lognormal(3, 1);
  }
  vector[T + 1] log_survival = append_row(0, cumulative_sum(log1m(churn)));
  target += dot_product(cancelled, log_survival[1:T] + log(churn));
  target += remaining * log_survival[T + 1];
}
generated quantities {
  vector[T] retention = exp(cumulative_sum(log1m(churn)));
  real months_paid = 1 + sum(retention);
}
