seam_return_without_cli11(live_update)
seam_add_example(live_update SOURCES main.cu LIBRARIES command_line NEEDS vulkan ARGS 2000)
seam_add_run(example.live_update.closed_loop live_update LABELS example vulkan
             ARGS --closed-loop 2000)
