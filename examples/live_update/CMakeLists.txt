seam_add_example(live_update SOURCES main.cu NEEDS vulkan ARGS 2000)
seam_add_run(example.live_update.closed_loop live_update LABELS example vulkan
             ARGS --closed-loop 2000)
