// Captures an NCCL AllReduce into a CUDA graph while free memory is low, and replays it.
//
//   g++ -std=c++20 -O2 -pthread graph.cpp -o graph
//   ./graph --ranks 2 --rank 0 --master ADDRESS-OF-FIRST     # on the first machine
//   ./graph --ranks 2 --rank 1 --master ADDRESS-OF-FIRST     # on the second
//
// In the batch "cold", NCCL makes its first connection, and so registers memory, inside the
// capture. In "warm", an ordinary collective has done that before, as in most servers.

#include "nccl/nccl_test.hpp"

namespace repro {
namespace {

constexpr int kReplays = 3;

void capture_and_replay(RankContext& context, Communicator& communicator, const Arrays& arrays) {
  const Cuda& cuda = communicator.cuda;
  void* const stream = communicator.stream();
  void* graph = nullptr;
  void* executable = nullptr;

  context.enter("capture");
  // Thread-local, since NCCL's own threads allocate while it connects.
  communicator.check(cuda.cudaStreamBeginCapture(stream, Cuda::kCaptureThreadLocal),
                     "cudaStreamBeginCapture");
  communicator.all_reduce(arrays);
  communicator.check(cuda.cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");

  context.enter("instantiate");
  communicator.check(cuda.cudaGraphInstantiateWithFlags(&executable, graph, 0),
                     "cudaGraphInstantiateWithFlags");

  context.enter("replay");
  for (int i = 0; i < kReplays; ++i) {
    communicator.refill(arrays);
    communicator.check(cuda.cudaGraphLaunch(executable, stream), "cudaGraphLaunch");
    communicator.verify(arrays);
  }

  // The communicator's teardown waits for these to go.
  communicator.check(cuda.cudaGraphExecDestroy(executable), "cudaGraphExecDestroy");
  communicator.check(cuda.cudaGraphDestroy(graph), "cudaGraphDestroy");
}

int run(int argc, char** argv) {
  NcclTest test;
  test.parse(argc, argv, "Replays an NCCL AllReduce from a CUDA graph, under memory pressure.", {});
  Supervisor supervisor(test.options(), "graph of " + std::to_string(test.size()) + " bytes", "");
  for (const bool warm : {false, true}) {
    supervisor.run_batch(test.job(warm ? "graph warm" : "graph cold",
                                  [&](RankContext& context, Communicator& communicator) {
                                    const Arrays arrays = communicator.allocate(test.size());
                                    communicator.connect();
                                    if (warm) {
                                      context.enter("first-collective");
                                      communicator.refill(arrays);
                                      communicator.all_reduce(arrays);
                                      communicator.verify(arrays);
                                    }
                                    capture_and_replay(context, communicator, arrays);
                                  }));
  }
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
