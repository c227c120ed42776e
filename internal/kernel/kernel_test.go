package kernel_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/test/assert"
)

type hidden = kernel.Handle

// store embeds a handle as repo.Store does.
type store struct{ hidden }

func TestAHandleGivesUpItsPartsAndAddsNothingToAnAPI(t *testing.T) {
	var parts kernel.Parts
	parts.UserHome = "/home/ann"
	assert.Equal(t, "a part", kernel.Of(&store{hidden: kernel.NewHandle(parts)}).UserHome, parts.UserHome)
	assert.Equal(t, "exported methods", reflect.TypeFor[*store]().NumMethod(), 0)
	assert.Equal(t, "it exports a field", slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[store]()), reflect.StructField.IsExported), false)
}
