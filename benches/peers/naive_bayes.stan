// The supervised posterior of naive Bayes with uniform priors, as one fused regression on reference-coded features.
// The cells of all tables lie in one vector, with rows of equal length together.
data {
  int groups;
  array[groups] int row_length;
  array[groups] int row_count;
  int cells;
  int classes;
  int features;
  int columns;
  int patterns;
  matrix[patterns, columns] design;
  array[patterns] int outcome;  // with two classes, the count of the second; with more, the class
  array[patterns] int trials;
  array[classes] int class_cell;
  array[classes, features] int reference_cells;
  array[classes, columns] int column_cell;
  array[classes, columns] int column_reference;
}
parameters {
  vector[cells - sum(row_count)] free;
}
transformed parameters {
  vector[cells] theta;
  {
    int read = 1;
    int written = 0;
    for (g in 1:groups) {
      int k = row_length[g];
      int n = row_count[g];
      theta[written + 1:written + k * n]
        = to_vector(stochastic_column_jacobian(to_matrix(segment(free, read, (k - 1) * n), k - 1, n)));
      read += (k - 1) * n;
      written += k * n;
    }
  }
}
model {
  vector[cells] log_theta = log(theta);
  vector[classes] intercepts;
  matrix[columns, classes] slopes;
  for (c in 1:classes) {
    intercepts[c] = log_theta[class_cell[c]] + sum(log_theta[reference_cells[c]]);
    slopes[:, c] = log_theta[column_cell[c]] - log_theta[column_reference[c]];
  }
  if (classes == 2) {
    outcome ~ binomial_logit_glm(trials, design, intercepts[2] - intercepts[1], slopes[:, 2] - slopes[:, 1]);
  } else {
    outcome ~ categorical_logit_glm(design, intercepts, slopes);
  }
}
