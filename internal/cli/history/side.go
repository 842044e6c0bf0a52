package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/source"
)

// The sides of a diff that are not a revision's number.
const (
	currentSide = "current"
	liveSide    = "live"
)

// A side is a revision's config or, with live set, the live sources as that revision would consume them.
type side struct {
	revision *revision.Revision
	live     bool
}

// sideNamed takes the revisions with the present one last.
func sideNamed(name string, revisions []*revision.Revision) (side, error) {
	present := revisions[len(revisions)-1]
	switch strings.ToLower(name) {
	case currentSide:
		return side{revision: present}, nil
	case liveSide:
		return side{revision: present, live: true}, nil
	}
	var numbers []string
	for _, r := range revisions {
		numbered := side{revision: r}
		if numbered.String() == name {
			return numbered, nil
		}
		numbers = append(numbers, numbered.String())
	}
	return side{}, fmt.Errorf("%q is none of current, live and the revisions %s", name, strings.Join(numbers, ", "))
}

func (s side) String() string {
	if s.live {
		return liveSide
	}
	return strconv.FormatInt(s.revision.Number, 10)
}

func (s side) uses() []source.Use {
	return source.UsesOf(s.revision.Namespace, &s.revision.Template.Spec)
}

// data joins the keys that the side's uses of the source consume. It is empty if there is no such use.
func (s side) data(ctx context.Context, client kubernetes.Interface, ref api.Ref) (source.Data, error) {
	all := source.Data{Values: map[string][]byte{}}
	for _, use := range s.uses() {
		if use.Ref != ref {
			continue
		}
		data, err := s.read(ctx, client, use)
		if err != nil {
			return source.Data{}, err
		}
		maps.Copy(all.Values, data.Only(source.Selection{Keys: use.Keys}).Values)
		all.Binary = append(all.Binary, data.Binary...)
	}
	return all, nil
}

// read gets the live source, which is empty if it does not exist, or else the revision's copy.
func (s side) read(ctx context.Context, client kubernetes.Interface, use source.Use) (source.Data, error) {
	if s.live {
		_, data, err := source.Get(ctx, client, use.Ref)
		if apierrors.IsNotFound(err) {
			return source.Data{}, nil
		}
		return data, err
	}

	copies := pin.Copies(s.revision)
	i := slices.IndexFunc(copies, func(c pin.Copy) bool { return c.Use == use })
	if i < 0 {
		return source.Data{}, fmt.Errorf("revision %s did not pin it, so its content is not kept", s)
	}
	_, data, err := source.Get(ctx, client, copies[i].Ref)
	if apierrors.IsNotFound(err) {
		return source.Data{}, fmt.Errorf("revision %s has no copy of it", s)
	}
	return data, err
}
