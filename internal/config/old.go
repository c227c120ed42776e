package config

import (
	"github.com/snap/snap/internal/layout"
)

// InStore is [layout.Store.Config], which replaces it.
func InStore(store string) string { return layout.Store{Path: store}.Config() }
