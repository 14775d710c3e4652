seam_return_without_cli11(paged_cache)
seam_add_portable_example(paged_cache SOURCES main.cpp NO_RUN)
seam_add_run_on_each_backend(paged_cache --pages 37 --slots 11 --page-words 70 --rounds 4)
