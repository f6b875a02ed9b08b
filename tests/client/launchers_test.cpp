#include "client/cluster/launchers.h"

#include <gtest/gtest.h>

namespace looptune {
namespace {

TEST(Launchers, OnlyTheOptionsBeforeTheProgramCountRanks) {
  for (const auto &[command, ranks] : std::initializer_list<std::pair<const char *, unsigned>>{
           {"srun ./app -n 5000", 0},
           {"srun -l ./app -n 5000", 0},
           {"srun --unbuf ./app --ntasks=9", 0},
           {"srun -K ./app -n 9", 0},
           {"srun -J -n -lun4 ./app -n 9", 4},
           {"env X=1 /usr/bin/srun --mpi pmix --wait 5 --ntasks-per-node=2 --ntasks 6 app", 6},
           {"srun -n 2 --ntasks=3 ./app", 3},
           {"mpirun --oversubscribe ./app -np 9", 0},
           {"mpirun --mca btl self --bind-to core -x A -np 4 ./app -n 9", 4},
           {"mpiexec.hydra -genv A 1 -genv B=2 -n 2 ./app -n 9 : -n 3 ./other", 5},
           {"mpirun -np", 0}})
    EXPECT_EQ(ranksAskedBy(splitCommand(command)), ranks) << command;
}

} // namespace
} // namespace looptune
