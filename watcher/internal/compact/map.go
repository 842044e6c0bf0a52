// Package compact has a map whose memory follows its size. Go's own never gives back the room of deleted keys.
package compact

import (
	"iter"
	"maps"
)

// A Map is ready to use as the zero value. Keys may be deleted during iteration.
type Map[K comparable, V any] struct {
	items   map[K]V
	deleted int
}

// Get returns the zero value for a key that is absent.
func (m *Map[K, V]) Get(key K) V { return m.items[key] }

// Len counts the items.
func (m *Map[K, V]) Len() int { return len(m.items) }

// Values yields the values in no order.
func (m *Map[K, V]) Values() iter.Seq[V] { return maps.Values(m.items) }

// Set adds or replaces a value.
func (m *Map[K, V]) Set(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
}

// Delete copies the map once more keys have left it than remain.
func (m *Map[K, V]) Delete(key K) {
	if _, present := m.items[key]; present {
		delete(m.items, key)
		m.deleted++
		if m.deleted > len(m.items) {
			m.items = maps.Collect(maps.All(m.items))
			m.deleted = 0
		}
	}
}
