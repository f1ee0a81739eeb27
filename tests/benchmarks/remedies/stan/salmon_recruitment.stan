data {
  int T;
  vector[T] spawners;
  vector[T] recruits;
  int non_centre;
}
parameters {
  real productivity;
  real crowding;
  real<lower=0, upper=1> persistence;
  real<lower=0> process_sd;
  vector[non_centre ? 0 : T] deviation;
  vector[non_centre ? T : 0] shock;
}
transformed parameters {
  vector[T] expected = productivity - crowding * spawners;
  if (non_centre) {
    real last = 0;
    for (t in 1 : T) {
      last = persistence * last + process_sd * shock[t];
      expected[t] += last;
    }
  } else {
    expected += deviation;
  }
}
model {
  productivity ~ normal(1, 2);
  crowding ~ normal(0, 1);
  persistence ~ beta(3, 4);
  process_sd ~ normal(0, 0.5);
  if (non_centre) {
    shock ~ std_normal();
  } else {
    deviation ~ normal(persistence * append_row(0, head(deviation, T - 1)), process_sd);
  }
  log(recruits ./ spawners) ~ normal(expected, 0.4);
}
generated quantities {
  real equilibrium = productivity / crowding;
}
