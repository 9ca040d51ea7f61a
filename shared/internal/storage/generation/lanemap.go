package generation

import "sync"

// LaneMap holds a process's state for each lane of each generation. The zero value is empty and safe for concurrent use.
type LaneMap[T any] struct{ values sync.Map }

type laneKey struct{ generation, revision, lane int }

// Get returns a lane's value, and creates it if there is none.
func (m *LaneMap[T]) Get(g Generation, lane int, create func() *T) *T {
	key := laneKey{g.ID, g.Revision, lane}
	value, found := m.values.Load(key)
	if !found {
		value, _ = m.values.LoadOrStore(key, create())
	}
	return value.(*T)
}

// Delete removes a lane's value, if it has one.
func (m *LaneMap[T]) Delete(g Generation, lane int) { m.values.Delete(laneKey{g.ID, g.Revision, lane}) }

// All yields every value, in no order.
func (m *LaneMap[T]) All(yield func(*T) bool) {
	m.values.Range(func(_, value any) bool { return yield(value.(*T)) })
}

// Retain removes the lanes of generations and revisions that are not in the set.
func (m *LaneMap[T]) Retain(set Set) {
	for key := range m.values.Range {
		if k := key.(laneKey); !set.Has(k.generation, k.revision) {
			m.values.Delete(key)
		}
	}
}
