// The baseline for a cell's time: the least that shows the regression, sharing no code with krepro.
// Ten trials each of plain and held buffers, idle and then under ballast laid down 4 MiB at a time.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t kMiB = 1 << 20;

static long read_kib(const char* format) {
  FILE* meminfo = fopen("/proc/meminfo", "re");
  long kib = 0;
  for (char row[100]; fgets(row, sizeof row, meminfo) && sscanf(row, format, &kib) != 1;) {
  }
  fclose(meminfo);
  return kib;
}

static struct iovec allocate(size_t bytes, int flags) {
  void* start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  if (madvise(start, bytes, MADV_HUGEPAGE) || madvise(start, bytes, MADV_POPULATE_WRITE)) {
    err(1, "allocating");
  }
  return (struct iovec){start, bytes};
}

static int count_failures(struct ibv_pd* domain) {
  int failures = 0;
  for (int trial = 0; trial < 20; ++trial) {
    const struct iovec buffer = allocate(kMiB, MAP_SHARED);
    int holder[2];
    if (pipe(holder) || fcntl(holder[1], F_SETPIPE_SZ, kMiB) < 0 ||
        (trial >= 10 && vmsplice(holder[1], &buffer, 1, 0) < 0)) {
      err(1, "holding");
    }
    struct ibv_mr* region = ibv_reg_mr_iova2(domain, buffer.iov_base, buffer.iov_len,
                                             (uintptr_t)buffer.iov_base, IBV_ACCESS_LOCAL_WRITE);
    failures += region == NULL || ibv_dereg_mr(region) != 0;
    close(holder[0]);
    close(holder[1]);
  }
  return failures;
}

int main(void) {
  int devices = 0;
  struct ibv_device** list = ibv_get_device_list(&devices);
  if (devices == 0) errx(1, "no device");
  struct ibv_pd* domain = ibv_alloc_pd(ibv_open_device(list[0]));
  const int idle = count_failures(domain);
  const long lowest_free = read_kib("MemTotal: %ld") / 100 * 8;
  const long lowest_cma = read_kib("CmaFree: %ld") - 4096;
  while (read_kib("MemFree: %ld") > lowest_free && read_kib("CmaFree: %ld") > lowest_cma) {
    const struct iovec ballast = allocate(4 * kMiB, MAP_PRIVATE);
    madvise(ballast.iov_base, ballast.iov_len, MADV_FREE);
  }
  printf("failures: %d idle, %d under pressure\n", idle, count_failures(domain));
}
