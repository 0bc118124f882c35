krepro_library(nightly FOLDERS . USES matrix)
