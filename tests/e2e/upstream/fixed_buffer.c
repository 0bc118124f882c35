// Sends 4 MiB over loopback to a socket with SO_RCVBUF of 64 KiB, and prints the speed.
// Exits 125 if it could not be measured.
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { kBuffer = 64 << 10, kTotal = 4 << 20 };

static void need(int done, const char* what) {
  if (done) return;
  perror(what);
  exit(125);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
  static char data[kTotal];
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr* name = (struct sockaddr*)&address;
  socklen_t length = sizeof address;
  const int size = kBuffer;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  need(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &size, sizeof size) == 0, "SO_RCVBUF");
  need(bind(listener, name, length) == 0 && listen(listener, 1) == 0, "listen");
  need(getsockname(listener, name, &length) == 0, "getsockname");

  const int sender = socket(AF_INET, SOCK_STREAM, 0);
  need(connect(sender, name, length) == 0, "connect");
  const int receiver = accept(listener, NULL, NULL);
  need(receiver >= 0, "accept");

  const double start = seconds();
  const pid_t child = fork();
  need(child >= 0, "fork");
  if (child == 0) return write(sender, data, kTotal) != kTotal;
  close(sender);
  need(recv(receiver, data, kTotal, MSG_WAITALL) == kTotal, "recv");
  printf("%.2f MB/s\n", kTotal / 1e6 / (seconds() - start));
  return 0;
}
