// Configures jemalloc to return freed memory to the system promptly, even when the server is idle.
// It uses one arena because pages are loaded and evicted by different threads, which leaves a fifth
// of the memory unused across multiple arenas.
extern "C" {
const char* malloc_conf = "background_thread:true,dirty_decay_ms:500,narenas:1";
}
