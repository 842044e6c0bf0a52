package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/restamp/restamp/test/cluster"
)

// checkAuditLog holds every release of the run to the chart's roles, and to never writing a source.
func checkAuditLog() error {
	events, err := suite.cluster.Audit()
	if err != nil {
		return err
	}
	var faults []error
	seen := false
	for _, e := range events {
		if !strings.HasPrefix(e.User, "system:serviceaccount:"+releasePrefix) {
			continue
		}
		seen = seen || e.User == suite.shared.User()
		if _, stripped := suite.stripped.Load(e.User); e.Code == http.StatusForbidden && !stripped && !missesItsToken(e) {
			faults = append(faults, fmt.Errorf("the chart's roles denied %s: %s %s", e.User, e.Verb, e.URI))
		}
		if _, pins := suite.pinning.Load(e.User); writesSource(e) && !createsOwnSecret(e) && (!pins || e.Verb != "create") {
			faults = append(faults, fmt.Errorf("%s wrote to a source: %s %s", e.User, e.Verb, e.URI))
		}
	}
	if !seen {
		return errors.New("the audit log shows no request by restamp")
	}
	return errors.Join(faults...)
}

func writesSource(e cluster.AuditEvent) bool {
	return (e.Resource == configMap.resource() || e.Resource == secret.resource()) &&
		!slices.Contains([]string{"get", "list", "watch"}, e.Verb)
}

// missesItsToken is for a replica that runs on while its release has gone back to an earlier chart's roles.
func missesItsToken(e cluster.AuditEvent) bool {
	_, downgraded := suite.downgraded.Load(e.User)
	return downgraded && e.Verb == "get" && e.Resource == secret.resource() && e.Name == e.Namespace+"-chart-token"
}

func createsOwnSecret(e cluster.AuditEvent) bool {
	account, inOwnNamespace := strings.CutPrefix(e.User, "system:serviceaccount:"+e.Namespace+":")
	return inOwnNamespace && e.Verb == "create" && e.Resource == secret.resource() && (e.Name == keySecret || e.Name == tokenSecret(account))
}

// requests returns what the release that serves the namespace has asked of it.
func (ns *namespace) requests() []cluster.AuditEvent {
	ns.t.Helper()
	user := suite.shared.User()
	if ns.private != nil {
		user = ns.private.User()
	}
	events, err := suite.cluster.Audit()
	must(ns.t, err)
	return slices.DeleteFunc(events, func(e cluster.AuditEvent) bool { return e.User != user || e.Namespace != ns.name })
}

// gets counts restamp's requests for the source: for its data, and for its metadata only.
func (s *source) gets() (data, metadata int) {
	s.ns.t.Helper()
	for _, e := range s.ns.requests() {
		switch {
		case e.Verb != "get" || e.Resource != s.kind.resource() || e.Name != s.name || e.Stage != "ResponseComplete":
		case strings.HasSuffix(e.UserAgent, "(metadata)"):
			metadata++
		default:
			data++
		}
	}
	return data, metadata
}

// wantReads asserts how often restamp reads the source's data during the steps.
func (s *source) wantReads(want int, steps func()) {
	s.ns.t.Helper()
	before, _ := s.gets()
	steps()
	if after, _ := s.gets(); after-before != want {
		s.ns.t.Errorf("restamp read %s %d times, want %d", s.ref(), after-before, want)
	}
}
