package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
)

// warningCollector hands a response's warnings to the workload that made the request.
type warningCollector struct{}

func (c warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if w, ok := ctx.Value(c).(*workload); ok {
		w.warnings = append(w.warnings, text)
	}
}

func (w *workload) collectWarnings() context.Context {
	w.warnings = nil
	return context.WithValue(w.ns.t.Context(), warningCollector{}, w)
}

// wantWarnings asserts how many warnings the latest write got.
func (w *workload) wantWarnings(n int) {
	w.ns.t.Helper()
	if len(w.warnings) != n {
		w.ns.t.Errorf("%v got the warnings %q, want %d", w, w.warnings, n)
	}
}

// wantWarning asserts that exactly one warning of the latest write has all the parts.
func (w *workload) wantWarning(parts ...string) {
	w.ns.t.Helper()
	matches := 0
	for _, warning := range w.warnings {
		if containsAll(warning, parts) {
			matches++
		}
	}
	if matches != 1 {
		w.ns.t.Errorf("%v got the warnings %q, want one with %q", w, w.warnings, parts)
	}
}

// events returns the message of each of the workload's Events with that type and reason.
func (w *workload) events(eventType, reason string) []string {
	w.ns.t.Helper()
	return w.ns.eventsAbout(w.live().UID, eventType, reason)
}

func (ns *namespace) eventsAbout(object types.UID, eventType, reason string) []string {
	t := ns.t
	t.Helper()
	about := fields.Set{"involvedObject.uid": string(object), "type": eventType, "reason": reason, "source": "restamp"}
	events, err := suite.cluster.Client.CoreV1().Events(ns.name).List(t.Context(), metav1.ListOptions{FieldSelector: about.String()})
	must(t, err)
	var messages []string
	for _, event := range events.Items {
		for range max(event.Count, 1) {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

func (w *workload) rolloutEvents() []string {
	w.ns.t.Helper()
	return w.events(corev1.EventTypeNormal, "RolloutStarted")
}

// wantOneEvent waits for an Event, and asserts that it is the only one of its reason and has all the parts.
func (w *workload) wantOneEvent(eventType, reason string, parts ...string) {
	w.ns.t.Helper()
	var messages []string
	eventually(w.ns.t, func() error {
		if messages = w.events(eventType, reason); len(messages) == 0 {
			return fmt.Errorf("%v has no %s Event %s", w, eventType, reason)
		}
		return nil
	})
	if len(messages) != 1 || !containsAll(messages[0], parts) {
		w.ns.t.Errorf("%v has the %s Events %q, want one with %q", w, reason, messages, parts)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	if !containsAll(text, parts) {
		t.Errorf("want %q in:\n%s", parts, text)
	}
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%s", part, text)
		}
	}
}
