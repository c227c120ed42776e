package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/snap/snap/internal/sockowner"
)

// guard lets in only the owner's own browser, on the page's own origin.
//
// A browser sends a cookie to every port of a host. So the pages are under a random path, to which the
// cookie is limited, and which a server on another port does not know.
type guard struct {
	at          *net.TCPAddr
	root, token string
}

const (
	cookieName = "snap"
	policy     = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

func newGuard(at *net.TCPAddr) guard {
	return guard{at: at, root: "/" + strings.ToLower(rand.Text()[:10]), token: strings.ToLower(rand.Text())}
}

func (g guard) url() string { return "http://" + g.at.String() + g.root + "/?token=" + g.token }

func (g guard) isToken(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(g.token)) == 1
}

func (g guard) around(pages http.Handler) http.Handler {
	pages = http.StripPrefix(g.root, pages)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		cookie, noCookie := r.Cookie(cookieName)
		switch {
		case !g.isOwnSite(r) || !g.isOwner(r):
			http.Error(w, "Only its owner can open this page, and only directly.", http.StatusForbidden)
		case r.Method == http.MethodGet && g.isToken(r.URL.Query().Get("token")):
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: g.token, Path: g.root + "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			http.Redirect(w, r, g.root+"/", http.StatusSeeOther)
		case noCookie != nil || !g.isToken(cookie.Value):
			http.Error(w, "Open the address that `snap ui` printed.", http.StatusUnauthorized)
		default:
			pages.ServeHTTP(w, r)
		}
	})
}

// isOwnSite refuses another name for this machine, which may be DNS rebinding, and a request that another page has made.
func (g guard) isOwnSite(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	isOwnOrigin := origin == "http://"+r.Host || origin == "" && r.Method == http.MethodGet
	return r.Host == g.at.String() && isOwnOrigin && slices.Contains([]string{"", "none", "same-origin"}, site)
}

// isOwner keeps out other users, who can read the token in the browser's command line.
func (g guard) isOwner(r *http.Request) bool {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return false
	}
	same, err := sockowner.IsSameUser(r.Context(), client, g.at.AddrPort())
	return same && err == nil
}
