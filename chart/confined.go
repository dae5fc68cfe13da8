package chart

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

// maxConfinedIndexBytes has room for the largest public repositories.
const maxConfinedIndexBytes = 64 << 20

const confinedLoginHint = "check the chart's name, and the credentials that the sync was given for this host"

// finderFor returns a finder that, in a confined scope, knows nothing of this machine. Even the cache is left out, since
// it holds what was pulled with the user's credentials.
func finderFor(ctx context.Context) *finder {
	f := newFinder()
	f.scope, f.given = filescope.From(ctx), chartfiles.From(ctx).Logins
	if f.scope.IsConfined() {
		f.cache, f.logins = "", nil
		f.listed = func() (repositoryList, error) { return nil, nil }
	}
	return f
}

// limit returns the most that may be downloaded of a chart.
func (f *finder) limit() int64 {
	if f.scope.IsConfined() {
		return filescope.MostBytes
	}
	return maxChartBytes
}

// loginAt returns what was given for a host. The chart's author chooses the scheme, so plain HTTP gets it only on loopback.
func (f *finder) loginAt(address *url.URL) chartfiles.Login {
	if address.Scheme != "https" && !endpoint.IsLoopback(address.Host) {
		return chartfiles.Login{}
	}
	return f.given[strings.ToLower(address.Host)]
}

// awsMetadata is the one address of a cloud's metadata service that is not link-local.
var awsMetadata = netip.MustParseAddr("fd00:ec2::254")

// checkHost keeps a confined scope from a cloud's metadata service, which hands out the machine's credentials.
func checkHost(ctx context.Context, hostPort string) error {
	host, _ := netip.ParseAddr((&url.URL{Host: hostPort}).Hostname())
	host = host.Unmap().WithZone("")
	if filescope.From(ctx).IsConfined() && (host.IsLinkLocalUnicast() || host == awsMetadata) {
		return badSource("a sync fetches no chart from a link-local or metadata address")
	}
	return nil
}

// checkDial sees the address that a name has resolved to.
func checkDial(ctx context.Context, _, address string, _ syscall.RawConn) error {
	return checkHost(ctx, address)
}

// checkedProxy sees the host that a proxy would be asked for.
func checkedProxy(request *http.Request) (*url.URL, error) {
	if err := checkHost(request.Context(), request.URL.Host); err != nil {
		return nil, err
	}
	return http.ProxyFromEnvironment(request)
}

// counted bounds all the indexes of a confined chart's dependencies together, since they are kept until it is loaded.
func (f *finder) counted(index []byte, err error) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.indexBytes += len(index)
	if f.scope.IsConfined() && f.indexBytes > maxConfinedIndexBytes {
		return nil, tooLarge(maxConfinedIndexBytes)
	}
	return index, err
}
