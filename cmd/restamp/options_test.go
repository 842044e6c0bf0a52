package main

import (
	"strings"
	"testing"
)

func TestFlagsThatContradictEachOtherAreRefused(t *testing.T) {
	for flags, want := range map[string]string{ //nolint:gosec // These are flags.
		"--reloader-jobs --jobs":               "--opt-in=reloader",
		"--reloader-jobs --opt-in=reloader":    "without --jobs",
		"--ignore-secrets --ignore-configmaps": "nothing to watch",
		"--ignore-secrets --pin=secrets":       "--pin=secrets and --ignore-secrets",
		"--pin=secretproviderclasses":          `write "configmaps"`,
	} {
		// With no such kubeconfig, flags that are accepted reach no cluster.
		run := newRootCommand("restamp")
		run.SetArgs(append([]string{"run", "--kubeconfig", t.TempDir() + "/none"}, strings.Fields(flags)...))
		if err := run.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", flags, err, want)
		}
	}
}
