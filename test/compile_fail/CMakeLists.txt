# Numbers the cases of a source in the order of the name and diagnostic pairs given.
function(seam_refuses source needs)
  set(case 0)
  while(ARGN)
    list(POP_FRONT ARGN name diagnostic)
    math(EXPR case "${case} + 1")
    seam_add_compile_fail_test(${name} SOURCES ${source} MATCHES "${diagnostic}" NEEDS ${needs}
                               DEFINITIONS CASE=${case})
  endwhile()
endfunction()

seam_refuses(core.cpp ""
  write_through_read_only    "read-only location|returns a const value"
  write_map_of_const         "no matching (member )?function for call to .*map|discards qualifiers"
  write_loan_of_const_vector "const data can only be lent read_only"
  write_loan_of_const_buffer "const data can only be lent read_only"
  lend_temporary             "a temporary cannot be lent"
  lend_plain_vector          "must use seam::allocator"
  buffer_of_strings          "must be trivially copyable"
  lend_strings               "only trivially copyable elements can be lent"
  discard_map                "nodiscard"
  discard_loan               "nodiscard"
  copy_guard                 "deleted"
  pointer_from_temporary     "deleted"
  copy_into_const            "cannot copy into const"
  copy_between_types         "same element type"
  fill_read_only             "cannot fill const"
  fractional_size            "no matching (function|constructor)"
  vector_without_policy      "no matching (function|constructor)"
  share_const                "copy const data into a buffer"
  map_direct_elsewhere       "no matching (member )?function for call to .*map_direct"
  range_in_braces            "explicit constructor|cannot convert initializer list"
  view_of_temporary          "deleted"
  lend_blocks_of_plain       "only blocks of a named buffer"
  blocks_of_temporary        "would outlive this temporary buffer"
  fractional_indices         "no matching function for call to .*indexed")

seam_refuses(converted.cpp ""
  convert_on_device          "convert the host's end"
  convert_enum               "give converted a function"
  convert_by_other_function  "converted needs a const function"
  write_through_function     "cannot copy into const"
  write_converted_const      "cannot copy into const"
  write_cut_elements         "cannot copy into const")

seam_refuses(tiles.cpp ""
  tiling_of_other_rank       "rank differs from the number of values"
  source_of_other_rank       "source and its tiling differ in rank"
  arrays_of_two_ranks        "need one rank"
  output_without_write       "box_source without write"
  source_of_other_element    "source has another element type"
  function_of_other_element  "with its element type and rank"
  copy_without_write_chunk   "chunk store without write_chunk"
  tiles_without_write_chunk  "chunk store without write_chunk"
  open_npy_of_rank_6         "rank goes up to 5"
  create_npy_of_rank_6       "rank goes up to 5")

seam_refuses(hooks.cpp ""
  hook_with_more_arguments   "finish has the name of a hook"
  hook_template              "fill has the name of a hook"
  hook_overloads             "admit has the name of a hook"
  hook_not_constant          "drains has the name of a hook"
  hook_constant_as_function  "drains has the name of a hook"
  hook_without_its_pair      "deallocate_in_order has the name of a hook"
  hook_without_route         "copy_end has the name of a hook"
  hook_private               "order has the name of a hook"
  hook_of_adaptor            "copy has the name of a hook"
  hook_hidden_by_data        "lent has the name of a hook"
  hook_that_is_an_event      "handle those events in notify"
  hook_of_final_driver       "pin has the name of a hook"
  hook_without_its_reason    "copy_blocks has the name of a hook")

seam_refuses(opencl.cpp opencl
  svm_alignment              "must be a power of two"
  argument_from_temporary    "this loan would end before the launch"
  pointer_of_cl_buffer       "no matching function for call to .*data|constraints not satisfied"
  handle_of_svm              "no matching function for call to .*buffer|constraints not satisfied"
  argument_of_other_api      "no matching function for call to .*set_arg"
  argument_without_loan      "no matching function for call to .*set_arg"
  policy_without_queue       "no matching (function|constructor)"
  lend_all_of_cl_buffer      "no matching function for call to .*lend_all"
  temporary_host_range       "it cannot be a temporary"
  argument_from_lend_all     "these loans would end before the launch"
  channel_on_cl_buffer       "open the channel on cuda_gdr, cuda_pinned"
  channel_on_coarse_svm      "open the channel on cuda_gdr, cuda_pinned"
  channel_of_strings         "channel_message")

if(TARGET seam::opencl)
  add_library(misuse_free OBJECT converted.cpp core.cpp hooks.cpp opencl.cpp tiles.cpp)
  target_link_libraries(misuse_free PRIVATE seam_settings seam::opencl)
  add_dependencies(quick_tests misuse_free)
endif()
