// A stand-in for the NVIDIA driver, which has a version and nothing else.
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

static int show_version(struct seq_file* file, void* unused) {
  seq_printf(file, "NVRM version: stand-in module  %s\n", THIS_MODULE->version);
  return 0;
}

static int __init start(void) {
  return proc_create_single("version", 0, proc_mkdir("driver/nvidia", NULL), show_version)
             ? 0
             : -ENOMEM;
}

module_init(start);
MODULE_DESCRIPTION("krepro's stand-in for the NVIDIA driver");
MODULE_LICENSE("Apache-2.0");
MODULE_VERSION("000.000.00");  // tests/pair/packages writes each driver's over it
