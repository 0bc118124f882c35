krepro_library(reports
  SOURCES bundle.cpp json_report.cpp markdown.cpp matrix_table.cpp overview.cpp status.cpp
          terminal.cpp
  USES matrix)
