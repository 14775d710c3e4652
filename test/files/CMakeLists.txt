# The library's calls of these functions go to odd_file_system.cpp.
set(wrapped openat linkat pread close fsync syncfs fallocate)
list(TRANSFORM wrapped PREPEND "-Wl,--wrap=")
seam_add_test(files SOURCES odd_file_system.cpp finishing.cpp failures.cpp names.cpp access.cpp
                            reading.cpp descriptors.cpp
              LIBRARIES ${wrapped})
