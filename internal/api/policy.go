package api

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/window"
)

// A Policy is the hold and window annotations of one object, as written.
type Policy struct{ Hold, Window string }

// PolicyOf reads the annotations.
func PolicyOf(annotations map[string]string) Policy {
	return Policy{Hold: annotations[HoldAnnotation], Window: annotations[WindowAnnotation]}
}

// Held takes an unreadable hold for a hold.
func (p Policy) Held() (held bool, complaint string) {
	held, err := ParseBool(p.Hold)
	if p.Hold != "" && err != nil {
		return true, Unreadable(HoldAnnotation, p.Hold, err)
	}
	return held, ""
}

// ParsedWindow is nil if there is none, or it is unreadable.
func (p Policy) ParsedWindow() (w window.Window, complaint string) {
	if p.Window == "" {
		return nil, ""
	}
	w, err := window.Parse(p.Window)
	if err != nil {
		return nil, Unreadable(WindowAnnotation, p.Window, err)
	}
	return w, ""
}

// Complaints are about what cannot be read, and so holds rollouts back.
func (p Policy) Complaints() []string {
	_, aboutHold := p.Held()
	_, aboutWindow := p.ParsedWindow()
	return slices.DeleteFunc([]string{aboutHold, aboutWindow}, func(complaint string) bool { return complaint == "" })
}

// Namespaces is where the API serves the objects that hold the wider policies.
func Namespaces() schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
}
