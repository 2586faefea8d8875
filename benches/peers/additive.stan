// A logistic regression whose columns are already multiplied by their priors' scales.
data {
  int patterns;
  int columns;
  matrix[patterns, columns] design;
  array[patterns] int outcome;
  array[patterns] int trials;
}
parameters {
  vector[columns] theta;
}
model {
  theta ~ std_normal();
  outcome ~ binomial_logit_glm(trials, design, 0, theta);
}
