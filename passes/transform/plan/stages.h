// Cuts the body of an innermost loop along its dependences, so that one ordered sum or scatter does not cost
// the rest its vectors. A group runs these stages in turn:
//
//   for (k = 0; k < n; k++) {
//     r = distance(x[i], x[near[k]]);     in vectors
//     if (r < cutoff) {
//       force = f(r);                     in vectors, under a mask
//       list[count++] = r;                `count` is a scan: it is found for all lanes first
//       sum += force;                     ordered: for each lane that passed the test, in turn
//       pull[near[k]] -= force;           ordered too, since an index may repeat
//     }
//   }
#pragma once

#include "passes/model/dependences.h"
#include "passes/transform/plan/recipes.h"

namespace looptune {

/// Fills in the model's reductions, scans and ordered work, for groups of up to `size` iterations. It leaves
/// in `conflicts` only the pairs that must not meet across a group's iterations, and adds to `isSafe` the
/// tests for those that must never meet.
/// If it `packs`, a block that has ordered work under a condition is ordered whole.
Obstacle cutIntoStages(const Model &function, NestModel &model, DependenceTests &tests, unsigned size,
                       bool packs, Condition &isSafe);

Turns turnsOf(const NestModel &model, const Lanes &lanes, const llvm::DominatorTree &dominators);

} // namespace looptune
