// Defines the mark of a function that both the host and a kernel may call. No macro may reach a
// user's code, so a header includes this after all its other headers, and ends with an #undef.
#if defined(__CUDACC__) || defined(__HIP__)
#define SEAM_DETAIL_ANYWHERE __attribute__((host)) __attribute__((device))
#else
#define SEAM_DETAIL_ANYWHERE
#endif
