package cluster

import (
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Unchecked collects notes on what could not be checked. It is safe for concurrent use.
type Unchecked struct {
	mu    sync.Mutex
	notes []string
}

// Addf adds a note, unless it is there already.
func (u *Unchecked) Addf(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	u.mu.Lock()
	defer u.mu.Unlock()
	if i, found := slices.BinarySearch(u.notes, note); !found {
		u.notes = slices.Insert(u.notes, i, note)
	}
}

// Clear drops the notes, once an answer has them.
func (u *Unchecked) Clear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.notes = nil
}

// Notes are sorted. They are never nil, which JSON would spell null.
func (u *Unchecked) Notes() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return append([]string{}, u.notes...)
}

// Why words the reason that something could not be checked.
func Why(err error) string {
	if apierrors.IsForbidden(err) {
		return "you lack the right"
	}
	return err.Error()
}
