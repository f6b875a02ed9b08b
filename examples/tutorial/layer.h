#pragma once

/// One layer of a neural network. `weights` has a row of `outputs` numbers for each input.
void layer(const float *weights, const float *in, float *out, int inputs, int outputs);
