// Registers a page on one CPU while it waits in another CPU's mlock batch.
// Exits 1 if that fails, and 125 if it could not be tried.
#define _GNU_SOURCE
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void need(int done, const char* what) {
  if (done) return;
  perror(what);
  exit(125);
}

static void move_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  need(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

int main(void) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  need(devices && devices[0], "ibv_get_device_list");
  struct ibv_context* context = ibv_open_device(devices[0]);
  need(context != NULL, "ibv_open_device");
  struct ibv_pd* domain = ibv_alloc_pd(context);
  need(domain != NULL, "ibv_alloc_pd");

  // The page must be on the LRU before it is mapped. Later pages push it out of the LRU's batch.
  move_to(0);
  const size_t size = sysconf(_SC_PAGESIZE);
  const int file = memfd_create("buffer", 0);
  need(file >= 0 && posix_fallocate(file, 0, 64 * size) == 0, "memfd");
  volatile char* page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  need(page != MAP_FAILED, "mmap");
  need(mlock2((void*)page, size, MLOCK_ONFAULT) == 0, "mlock2");
  *page = 1;

  move_to(1);
  if (ibv_reg_mr(domain, (void*)page, size, IBV_ACCESS_LOCAL_WRITE)) return 0;
  perror("ibv_reg_mr");
  return 1;
}
