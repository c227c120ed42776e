package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// embedded compiles a Rego file, or a folder of Rego and data, and decides by one rule.
func embedded(b Bundle, path, rule string) (evaluator, error) {
	ref, err := ast.ParseRef(rule)
	if err != nil {
		return evaluator{}, fmt.Errorf("the rule cannot be %.200q; it takes the form data.PACKAGE.RULE", rule)
	}
	loaded, err := b.sources(path)
	if err != nil {
		return evaluator{}, err
	}
	store := inmem.NewFromObject(loaded.data)
	compiler, err := compile(loaded.modules, store, b.IsShared)
	if err != nil {
		return evaluator{}, err
	}
	if len(compiler.GetRulesForVirtualDocument(ref)) == 0 {
		return evaluator{}, fmt.Errorf("no Rego in %q defines the rule %s", path, rule)
	}
	query, err := compiler.QueryCompiler().Compile(ast.NewBody(ast.Equality.Expr(ast.VarTerm(answer), ast.NewTerm(ref))))
	if err != nil {
		return evaluator{}, err
	}
	return evaluator{name: path, allows: func(ctx context.Context, in Input) (bool, error) {
		return allows(ctx, compiler, store, query, in)
	}}, nil
}

// compile also refuses data that stands where a rule does, since it would replace the rule's answer.
func compile(modules map[string]*ast.Module, store storage.Store, isShared bool) (*ast.Compiler, error) {
	ctx := context.Background() // The store is in memory, and never waits.
	compiler := ast.NewCompiler()
	if isShared {
		capabilities := ast.CapabilitiesForThisVersion()
		capabilities.AllowNet = []string{}
		capabilities.Builtins = slices.DeleteFunc(capabilities.Builtins, func(b *ast.Builtin) bool {
			return b == ast.HTTPSend || b == ast.NetLookupIPAddr || b == ast.OPARuntime
		})
		compiler = compiler.WithCapabilities(capabilities)
	}
	err := storage.Txn(ctx, store, storage.TransactionParams{}, func(txn storage.Transaction) error {
		compiler.WithPathConflictsCheck(storage.NonEmpty(ctx, store, txn)).Compile(modules)
		if compiler.Failed() {
			return compiler.Errors
		}
		return nil
	})
	return compiler, err
}

// answer is the variable that a query binds to its rule.
const answer = "answer"

// allows calls OPA's evaluator itself. Package rego would add bundles, Wasm and protobuf to every start of snap.
func allows(ctx context.Context, compiler *ast.Compiler, store storage.Store, query ast.Body, in Input) (allowed bool, err error) {
	input, err := ast.InterfaceToValue(in.document())
	if err != nil {
		return false, err
	}
	stop := topdown.NewCancel()
	defer context.AfterFunc(ctx, stop.Cancel)()
	err = storage.Txn(ctx, store, storage.TransactionParams{}, func(txn storage.Transaction) error {
		results, err := topdown.NewQuery(query).WithCompiler(compiler).WithStore(store).WithTransaction(txn).
			WithInput(ast.NewTerm(input)).WithCancel(stop).
			WithStrictBuiltinErrors(true). // Otherwise one that fails is merely undefined, and "not denied" would allow.
			Run(ctx)
		allowed = err == nil && len(results) == 1 && results[0][answer].Equal(ast.BooleanTerm(true))
		return err
	})
	return allowed, err
}

// parseRego takes Rego v1 or v0. A file that is neither is reported as v1.
func parseRego(path, text string) (*ast.Module, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	module, err := ast.ParseModuleWithOpts(path, text, ast.ParserOptions{RegoVersion: ast.RegoV1})
	if err != nil {
		if old, oldErr := ast.ParseModuleWithOpts(path, text, ast.ParserOptions{RegoVersion: ast.RegoV0}); oldErr == nil {
			return old, nil
		}
	}
	return module, err
}
