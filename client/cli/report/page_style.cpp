#include "client/cli/report/page.h"

namespace looptune {

const char *const pageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>looptune report</title><style>
:root { color-scheme: light dark; --ink: #1c2430; --faint: #5a6573; --paper: #fff; --well: #f4f5f8; --rule: #d5d9e2;
  --won: #0a6b38; --won-well: #dff3e6; --slow: #9a4a00; --slow-well: #fdeed8; --data: #1f66b3; --data-well: #dcebfb }
@media (prefers-color-scheme: dark) { :root { --ink: #dfe4ec; --faint: #9aa5b4; --paper: #14181f; --well: #1e242e;
  --rule: #38414f; --won: #6fd49a; --won-well: #173826; --slow: #f0b060; --slow-well: #422d12; --data: #79b2f2; --data-well: #1b3350 } }
* { box-sizing: border-box }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 74rem;
  margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; line-height: 1.25; margin: 0 0 .5rem } h2 { font-size: 1.15rem; margin: 1.8rem 0 .5rem }
h3 { font-size: 1.05rem; margin: 0 0 .4rem } h4 { font-size: .85rem; color: var(--faint); margin: .9rem 0 .3rem }
p { margin: .25rem 0 } a { color: var(--data) } code, pre { font: 13px/1.45 ui-monospace, monospace }
code { background: var(--well); border-radius: 3px; padding: 0 .2em } .next code { user-select: all }
pre { background: var(--well); padding: .6rem 0; margin: 0; overflow: auto; max-height: 28rem; border-radius: 4px; tab-size: 4 }
pre.plain { padding: .6rem } pre > span { display: block; min-width: max-content; padding: 0 .6rem }
pre i { font-style: normal; color: var(--faint); user-select: none }
.loop { background: var(--data-well) } .hint { background: var(--won-well); color: var(--won) }
.culprit { background: var(--slow-well) } .faint { color: var(--faint) } .faster { color: var(--won); font-weight: 600 }
b.why { color: var(--slow) } section { border-top: 1px solid var(--rule); margin-top: 1.5rem; padding-top: 1rem }
summary { cursor: pointer; color: var(--data); margin-top: .7rem }
table { border-collapse: collapse } td, th { padding: .3rem .6rem; text-align: left; vertical-align: top }
.summary { width: 100% } .summary td { border-top: 1px solid var(--rule) } .summary th { color: var(--faint); font-size: .85rem }
.number, th.number { text-align: right; white-space: nowrap; width: 1%; font-variant-numeric: tabular-nums }
.scrolls { overflow-x: auto } .heat td, .heat th { text-align: center; white-space: nowrap } .heat td { color: #1c2430 }
.side { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 0 1.5rem }
.side > div { min-width: 0 }
.bars { display: grid; grid-template-columns: max-content 1fr max-content; gap: .25rem .6rem; align-items: center; margin: .3rem 0 }
.bars > span:nth-child(3n) { text-align: right; font-variant-numeric: tabular-nums }
.bar { display: flex; height: 1.4rem; min-width: 0 } .bar.gauge { height: .7rem; background: var(--well); border-right: 2px solid var(--slow) }
.bar span { min-width: 1px; border-right: 1px solid var(--paper); overflow: hidden; white-space: nowrap; text-align: center;
  color: var(--paper); font-size: .8rem; line-height: 1.4rem; background: var(--faint) }
.bar .won { background: var(--won) } .bar .held { background: var(--slow) }
.box { border: 1px solid var(--rule); border-left: 3px solid var(--faint); border-radius: 4px; padding: .35rem .5rem; margin-top: .35rem }
.box.changed { border-left-color: var(--won) } .box.guard { border-style: dashed; border-left-color: var(--data) }
.step { display: grid; gap: 2px; margin: .25rem 0; justify-content: start } .step span { height: 7px; background: var(--faint) }
.changed > .step span { background: var(--won) }
svg { max-width: 100%; font-size: 12px; fill: var(--ink) } line.axis { stroke: var(--faint); stroke-dasharray: 3 3 }
.data { stroke: var(--data); fill: var(--data); stroke-width: 2 } polyline { stroke: var(--data); fill: none }
@media (max-width: 40rem) { h1 { font-size: 1.3rem } td, th { padding: .3rem .35rem } .bar span { font-size: 0 } }
</style></head><body>
)";

} // namespace looptune
