package certs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
)

func TestFilesAreAwaitedAndFollowed(t *testing.T) {
	dir := t.TempDir()
	source := FromFiles(dir, prometheus.NewGauge(prometheus.GaugeOpts{}), slog.New(slog.DiscardHandler))
	go source.Run(t.Context())
	write := func(name string, content []byte) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	await := func(keys keySet, unready string) {
		t.Helper()
		var ready error
		if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			ready = source.Ready()
			pair, none := source.Certificate(nil)
			return strings.Contains(fmt.Sprint(ready), cmp.Or(unready, "<nil>")) && (none != nil || pair.Leaf.Equal(decode(keys.cert)[0])), nil
		}) != nil {
			t.Fatalf("Ready() = %v, want %q, or it serves another certificate", ready, unready)
		}
	}
	expired, renewed := issued(t, testHost, time.Now().Add(-time.Minute-lifetime)), issued(t, testHost, time.Now())

	await(keySet{}, "no serving certificate")
	write("tls.crt", expired.cert)
	write("tls.key", expired.key)
	await(expired, "expired")
	write("tls.crt", renewed.cert)
	await(expired, "expired") // The pair is half written.
	write("tls.key", renewed.key)
	await(renewed, "")
}
