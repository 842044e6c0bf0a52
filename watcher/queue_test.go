package watcher

import (
	"slices"
	"strings"
	"testing"

	"github.com/restamp/restamp/internal/workload"
)

func TestPatchedWorkloadsGoFirst(t *testing.T) {
	queue := newQueue(func(id workload.ID) bool { return strings.HasPrefix(id.Name, "patched") })
	defer queue.ShutDown()
	for _, name := range []string{"a", "patched-1", "b", "a", "patched-2"} {
		queue.Add(workload.ID{Name: name})
	}
	var got []string
	for queue.Len() > 0 {
		id, _ := queue.Get()
		got = append(got, id.Name)
	}
	if want := []string{"patched-1", "patched-2", "a", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
