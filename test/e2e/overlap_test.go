package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOverlappingReleasesSlowDownAndWarn(t *testing.T) {
	// Each release makes about ten writes before it pauses.
	const tooMany = 60
	defaultProfileOnly(t)
	ns := newNamespace(t)
	first := ns.privateRelease().installWith(listed("namespaces", ns))
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.awaitUnavailable(0)

	// It is installed in another namespace, and so has another key.
	second := ns.neighbour().privateRelease().installWith(listed("namespaces", ns))
	var warnings []string
	eventually(t, func() error {
		warnings = web.events(corev1.EventTypeWarning, "RecordContested")
		stored := 0
		for _, e := range slices.Concat(first.requests(), second.requests()) {
			if e.Verb == "patch" && e.Name == web.name && e.Code == http.StatusOK && !strings.Contains(e.URI, "dryRun") {
				stored++
			}
		}
		if stored >= tooMany {
			t.Fatalf("%v was patched %d times and has the RecordContested Events %q, want an Event before %d patches", web, stored, warnings, tooMany)
		}
		if len(warnings) == 0 {
			return fmt.Errorf("%v has no RecordContested Event after %d patches", web, stored)
		}
		return nil
	})
	wantText(t, warnings[0], "another installation")

	must(t, second.replica().Stop())
	web.wantRollouts(0)
	web.wantRolledBy(db)
}
