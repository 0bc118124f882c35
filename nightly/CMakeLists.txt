krepro_library(nightly FOLDERS . USES reports)
