functions {
  vector change(real t, vector state, real contact, real recovery) {
    real infections = contact * state[1] * state[2];
    return [-infections, infections - recovery * state[2]]';
  }
}
data {
  int T;
  array[T] real day;
  array[T] int ill;
  real population;
}
parameters {
  real<lower=0> contact, recovery;
  real<lower=0, upper=1> seeded;
}
transformed parameters {
  vector[T] expected = population
    * to_vector(ode_rk45(change, [1 - seeded, seeded]', 0, day, contact, recovery)[:, 2]);
}
model {
  contact ~ lognormal(0, 0.5);
  recovery ~ lognormal(-1, 0.5);
  seeded ~ beta(2, 100);
  ill ~ poisson(expected);
}
generated quantities {
  real reproduction = contact / recovery;
}
