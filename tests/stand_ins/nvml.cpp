// A stand-in for NVML, whose GPU slows down each time that it is asked.
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned, void**) { return 0; }
int nvmlDeviceGetTemperature(void*, int, unsigned* celsius) { return *celsius = 70, 0; }
int nvmlDeviceGetClockInfo(void*, int, unsigned* megahertz) {
  static unsigned clock = 2000;
  return *megahertz = clock -= 100, 0;
}
}
