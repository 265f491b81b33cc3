//! The loop on real Pi.

use crate::support::*;

/// Pi's own `/tree` exists only in the terminal. This adds `/mark <name>` and `/go <name>`.
pub fn allow_navigation(world: &World) {
    const EXTENSION: &str = r#"export default (pi) => {
        const marks = {};
        pi.registerCommand("mark", { handler: async (name, ctx) => void (marks[name] = ctx.sessionManager.getLeafId()) });
        pi.registerCommand("go", { handler: (name, ctx) => ctx.navigateTree(marks[name]) });
    };"#;
    world.write(world.agent_dir.join("extensions/navigation.js"), EXTENSION);
}
