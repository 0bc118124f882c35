krepro_library(nightly
  SOURCES agenda.cpp news.cpp night.cpp night_store.cpp results.cpp timer.cpp window.cpp
  USES matrix)
