package pods

import (
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/apitest"
)

func TestEvictions(t *testing.T) {
	const line = "POST pods/web-0/eviction"
	pod := Pod{Namespace: apitest.Home, Name: "web-0", UID: "first", ResourceVersion: "7"}
	succeeds := func(err error) bool { return err == nil }
	tests := map[string]struct {
		code int
		// byUID and asListed judge the errors of the two ways to evict.
		byUID, asListed func(error) bool
	}{
		"accepted":            {0, succeeds, succeeds},
		"the pod has gone":    {http.StatusNotFound, succeeds, succeeds},
		"it is not as listed": {http.StatusConflict, succeeds, apierrors.IsConflict},
		"a budget refuses":    {http.StatusTooManyRequests, apierrors.IsTooManyRequests, apierrors.IsTooManyRequests},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			server := apitest.NewServer(t)
			server.Refuse(line, test.code)
			if err := pod.Evict(t.Context(), server.Client); !test.byUID(err) {
				t.Errorf("by its UID: %v", err)
			}
			if err := pod.EvictAsListed(t.Context(), server.Client); !test.asListed(err) {
				t.Errorf("as listed: %v", err)
			}
			sent := server.TakeWrites()
			if len(sent) != 2 || !strings.Contains(sent[0].Body, `"preconditions":{"uid":"first"}`) ||
				!strings.Contains(sent[1].Body, `"preconditions":{"uid":"first","resourceVersion":"7"}`) {
				t.Errorf("sent %v, want one request each, with its preconditions", sent)
			}
		})
	}
}
