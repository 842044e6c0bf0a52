package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/release"
)

// spellings are the forms in which a value could get out.
func spellings(value string) []string {
	raw := []byte(value)
	return []string{value, base64.StdEncoding.EncodeToString(raw), hex.EncodeToString(raw), strings.Trim(fmt.Sprintf("%d", raw), "[]")}
}

// applySecret saves new values with a client-side apply, which copies them into the Secret's metadata.
func (s *source) applySecret(newValue func() string) (secrets []string) {
	s.ns.t.Helper()
	consumed, other := newValue(), newValue()
	s.ns.kubectlWith(s.with(mainKey, consumed).with("other", other).manifest(), "apply")
	return append(spellings(consumed), spellings(other)...)
}

func TestSecretValuesAppearNowhere(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	chat := newChat(t)
	restamp := ns.privateRelease().install(chat.flag)

	db, amiss := ns.secret("db"), ns.secret("amiss").unwatched().annotated("restamp.io/max-rolouts", "1")
	secrets := append(db.applySecret(rand.Text), amiss.applySecret(rand.Text)...)
	web := ns.deployment("web", envFrom(db), envFrom(amiss)).create()
	web.wantWarnings(2)
	secrets = append(secrets, db.applySecret(rand.Text)...)
	web.wantRollouts(1)

	notifications := chat.await(t, db.ref())
	metrics, err := restamp.replica().Metrics(t.Context())
	must(t, err)
	wantText(t, restamp.logs(), `"level":"DEBUG"`)
	for _, visible := range []string{
		restamp.logs(), fmt.Sprint(metrics), fmt.Sprint(web.warnings), notifications,
		ns.kubectl("get", "deployments,pods,events", "--output=json"), ns.administrator().ask("explain", web.String(), "-o", "json"),
	} {
		wantNoText(t, visible, secrets...)
	}
}

func TestSecretValuesLeaveTheHeap(t *testing.T) {
	ns := newNamespace(t)
	restamp, tap := ns.privateRelease(), newWiretap(t)
	options := restamp.options(listed("namespaces", ns))
	pprof, err := loopback.Reserve()
	must(t, err)
	t.Cleanup(pprof.Release)
	// With clobberfree, whatever can still be found is live. The race detector's own memory is too large to search.
	options.Binary, err = release.Build(t.Context(), false)
	must(t, err)
	options.Proxy, options.Env, options.Args = tap.Proxy, []string{"GODEBUG=clobberfree=1"}, []string{"--pprof-bind-address=" + pprof.Addr()}
	restamp.deploy(options).start()

	// A short value could survive whole in a dead stack frame, which nothing clobbers.
	long := func() string { return strings.Repeat(rand.Text(), 40) }
	db, unnamed := ns.secret("db"), ns.secret("unnamed")
	secrets := append(db.applySecret(long), unnamed.applySecret(long)...)
	web := ns.deployment("web", env(db)).create()
	secrets = append(secrets, db.applySecret(long)...)
	web.wantRollouts(1)

	// The buffers of a connection keep the last bytes that it carried.
	tap.Cut()
	eventually(t, func() error {
		if _, err := loopback.Get(t.Context(), pprof.Addr(), "/debug/pprof/heap?gc=1"); err != nil {
			return err
		}
		memory := memoryOf(t, restamp.replica().PID())
		if !bytes.Contains(memory, []byte(web.live().hash())) {
			t.Fatal("the search cannot find the hash, which the index holds")
		}
		for _, secret := range secrets {
			if bytes.Contains(memory, []byte(secret)) {
				return fmt.Errorf("restamp's memory holds %.40s", secret)
			}
		}
		return nil
	})
}

// memoryOf returns all that a child process can write to.
func memoryOf(t *testing.T, pid int) (all []byte) {
	t.Helper()
	regions, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	must(t, err)
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	must(t, err)
	defer memory.Close()
	for line := range strings.Lines(string(regions)) {
		var start, end int64
		if _, err := fmt.Sscanf(line, "%x-%x rw", &start, &end); err == nil {
			region := make([]byte, end-start)
			_, err := memory.ReadAt(region, start)
			must(t, err)
			all = append(all, region...)
		}
	}
	return all
}

// Whoever has the token can make this call, and whoever may create a workload can have it made in a dry run.
func TestWhatACallerLearnsOfASecret(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").labelled("team", "private-label").annotated("note", "private-annotation")
	secrets := append(db.applySecret(rand.Text), "private-label", "private-annotation", "other")
	var err error
	db.saved, err = db.client().Get(t.Context(), db.name, metav1.GetOptions{})
	must(t, err)
	probe := ns.deployment("probe", envFrom(db))
	ask := func() entry {
		reply := probe.review(toJSON(t, probe.manifest()), nil)
		wantNoText(t, fmt.Sprint(string(reply), probe.warnings), secrets...)
		return fromJSON[*manifest](t, reply).record(t).of(db)
	}

	short := ask()
	if want := (entry{Ref: db.ref(), Digest: short.Digest, Watch: "yes", UID: string(db.saved.GetUID()), ResourceVersion: db.saved.GetResourceVersion()}); short != want {
		t.Errorf("the caller learns %+v, want %+v", short, want)
	}
	db.with(mainKey, strings.Repeat("long", 1000)).save()
	if long := ask(); long.Digest == short.Digest || len(long.Digest) != len(short.Digest) {
		t.Errorf("the digest went from %s to %s", short.Digest, long.Digest)
	}
}

func TestACallerLearnsNothingOutsideTheScope(t *testing.T) {
	defaultProfileOnly(t)
	t.Parallel()
	// restamp's role can read its own namespace, and its scope leaves that out.
	own := &namespace{t: t, name: releasePrefix}
	for _, name := range []string{keySecret, "absent"} {
		probe := own.deployment("probe", envFrom(own.secret(name)))
		if sent := toJSON(t, probe.manifest()); !bytes.Equal(probe.review(sent, nil), sent) {
			t.Errorf("the webhook has stamped a workload that names %s", name)
		}
		probe.wantWarnings(1)
		probe.wantWarning("outside restamp's scope")
	}
}

// Otherwise a guess could be confirmed by putting it in a source of one's own.
func TestDigestIsBoundToItsSource(t *testing.T) {
	ns := newNamespace(t)
	digests := map[string]bool{}
	twins := []*source{ns.secret("db"), ns.secret("guess"), ns.configMap("db"), ns.neighbour().secret("db")}
	for i, s := range twins {
		w := s.ns.deployment(fmt.Sprint("web-", i), envFrom(s.save())).create()
		digests[w.record().of(s).Digest] = true
	}
	if len(digests) != len(twins) {
		t.Errorf("%d sources with the same content have the digests %v, want one each", len(twins), digests)
	}
}
