include(support/portable/portable.cmake)
seam_add_subfolders(support)
