package cluster

import "sync"

// A memo reads the value for each key once, however many ask for it at the same time. The zero value is empty.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	reads map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, read func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.reads == nil {
		m.reads = map[K]func() (V, error){}
	}
	if m.reads[key] == nil {
		m.reads[key] = sync.OnceValues(read)
	}
	once := m.reads[key]
	m.mu.Unlock()
	return once()
}

// offer spares a later get its read. It changes nothing if the key has been read.
func (m *memo[K, V]) offer(key K, value V) {
	_, _ = m.get(key, func() (V, error) { return value, nil })
}
