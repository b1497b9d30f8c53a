//! The decision. Deny beats ask, ask beats allow, and a call is allowed only if each of its steps is.

use super::{
    Access, Decision, Need, Policy,
    path::is_protected,
    plan::{Plan, Step, Touch},
    restrict::{self, Finding},
    rule::{Fit, Rule},
    shell::{Effect, FileUseKind},
    suggest,
};
use crate::protocol::{Behavior, Decider, PermissionMode, PermissionUpdate};

/// It reads the disk, to follow links and globs, and changes nothing.
pub fn decide(policy: &Policy, tool: &str, access: &Access) -> Decision {
    let plan = match access {
        Access::Own | Access::External(_) | Access::Named { .. } => Plan::default(),
        Access::Read(target) | Access::Search(target) => Plan::for_file(target, FileUseKind::Read),
        Access::Write(target) => Plan::for_file(target, FileUseKind::Write),
        Access::Shell { command, cwd, search_path } => Plan::for_script(command, cwd, search_path, policy),
    };
    let call = Call { policy, tool, access, plan };
    let decision = call.decide();
    if decision.behavior == Behavior::Ask && call.leaves_confinement() {
        let reason = format!("{}, and no caller of this server may approve that", decision.reason);
        return Decision::new(Behavior::Deny, Decider::Mode, reason);
    }
    if decision.behavior == Behavior::Ask && policy.mode == PermissionMode::DontAsk {
        let reason = format!("{}, and the mode is dontAsk", decision.reason);
        return Decision { behavior: Behavior::Deny, by: Decider::Mode, reason, ..decision };
    }
    decision
}

/// For a tool with two names. A rule that restricts either holds, and one that allows either is enough.
pub fn decide_by_either_name(policy: &Policy, names: [&str; 2], access: &Access) -> Decision {
    let [first, second] = names.map(|name| decide(policy, name, access));
    let weight = |decision: &Decision| (decision.by == Decider::Rule, decision.behavior);
    if weight(&second) > weight(&first) { second } else { first }
}

struct Call<'a> {
    policy: &'a Policy,
    tool: &'a str,
    access: &'a Access,
    plan: Plan,
}

impl Call<'_> {
    fn decide(&self) -> Decision {
        let mode = self.policy.mode;
        let denial = self.restriction(Behavior::Deny);
        if let Some((Fit::Yes, reason)) = denial {
            return Decision::new(Behavior::Deny, Decider::Rule, reason);
        }
        if mode == PermissionMode::Plan && (matches!(self.access, Access::External(_)) || !self.plan.is_read_only()) {
            return Decision::new(Behavior::Deny, Decider::Mode, "the mode is plan, which is read-only");
        }
        if let Access::Named { subject, need: Need::Person } = self.access {
            return Decision {
                needs_person: true,
                ..Decision::new(Behavior::Ask, Decider::Mode, format!("it is {subject} for the user"))
            };
        }
        let bypasses = mode == PermissionMode::BypassPermissions && !self.leaves_sandbox();
        if let Some((_, reason)) = denial.or_else(|| (!bypasses).then(|| self.restriction(Behavior::Ask)).flatten()) {
            return Decision { needs_person: true, ..Decision::new(Behavior::Ask, Decider::Rule, reason) };
        }
        if bypasses {
            return self.allowed_by_mode();
        }
        if let Some(touch) =
            self.plan.steps.iter().find_map(|step| step.files.iter().find(|touch| self.is_protected(step, touch)))
        {
            let reason = format!(
                "{} is or holds git's or helmline's own files, which say what programs run",
                touch.target.real.display()
            );
            return Decision { needs_person: true, ..Decision::new(Behavior::Ask, Decider::Mode, reason) };
        }
        let decision = self.grant();
        Decision { needs_person: self.leaves_sandbox(), ..decision }
    }

    fn restriction(&self, behavior: Behavior) -> Option<Finding> {
        restrict::best_finding(self.policy.rules(behavior), self.tool, self.access, &self.plan)
    }

    /// With no restriction in the way: what allows the call, or else a question.
    fn grant(&self) -> Decision {
        let covers_call = |rule: &&Rule| match self.access {
            Access::External(input) => rule.covers_tool(self.tool) || rule.covers_input(self.tool, input),
            Access::Shell { command, .. } => {
                rule.covers_tool(self.tool) || rule.command_pattern().is_some_and(|pattern| pattern.is_exactly(command))
            }
            Access::Named { subject, .. } => rule.covers_tool(self.tool) || rule.covers_subject(self.tool, subject),
            _ => false,
        };
        if let Some(rule) = self.policy.rules(Behavior::Allow).find(covers_call) {
            return allowed_by(rule);
        }
        let mut decisions: Vec<Decision> = self.plan.steps.iter().map(|step| self.grant_step(step)).collect();
        let unclear = match self.access {
            Access::External(_) => Some(format!("{} may have effects", self.tool)),
            Access::Named { subject, need } if *need != Need::Nothing => Some(format!("it uses {subject}")),
            _ => self.plan.doubts.first().cloned(),
        };
        if let Some(reason) = unclear {
            return self.ask(reason, suggest::whole_call(self.policy, self.tool, self.access));
        }
        // The first question leads, and carries what would answer them all. Among grants, a rule is named.
        decisions.sort_by_key(|decision| (decision.behavior == Behavior::Allow, decision.by != Decider::Rule));
        let merge = |mut first: Decision, later: Decision| {
            let new: Vec<_> = later.suggestions.into_iter().filter(|more| !first.suggestions.contains(more)).collect();
            first.suggestions.extend(new);
            first
        };
        decisions.into_iter().reduce(merge).unwrap_or_else(|| self.allowed_by_mode())
    }

    fn grant_step(&self, step: &Step) -> Decision {
        if let Some(command) = &step.command {
            let mut rules = self.policy.rules(Behavior::Allow);
            if let Some(rule) =
                rules.find(|rule| rule.command_pattern().is_some_and(|pattern| pattern.surely_matches(command)))
            {
                return allowed_by(rule);
            }
            let objection = match step.effect {
                Effect::Other => Some(format!("{} is not known to be read-only", suggest::words(command))),
                _ if self.plan.expands_environment => Some("it expands an environment variable".into()),
                _ => step.caution.clone(),
            };
            if let Some(reason) = objection {
                return self.ask(reason, suggest::for_command(self.policy, command));
            }
        }
        let decisions = step.files.iter().map(|touch| self.grant_file(touch));
        decisions
            .max_by_key(|decision| (decision.behavior, decision.by == Decider::Rule))
            .unwrap_or_else(|| self.allowed_by_mode())
    }

    fn grant_file(&self, touch: &Touch) -> Decision {
        let (real, writes) = (&touch.target.real, touch.writes());
        let is_inside = self.policy.is_inside(real);
        if is_inside && (!writes || self.policy.mode == PermissionMode::AcceptEdits) {
            return self.allowed_by_mode();
        }
        // A rule on a whole tool stops at the workspace's edge. Only one that names a path reaches beyond.
        let tool = if matches!(self.access, Access::Shell { .. }) { "Edit" } else { self.tool };
        let covers = |rule: &&Rule| {
            let matcher = if writes { rule.write_matcher() } else { rule.read_matcher() };
            is_inside && rule.covers_tool(tool) || matcher.is_some_and(|matcher| matcher.matches(real))
        };
        match self.policy.rules(Behavior::Allow).find(covers) {
            Some(rule) => allowed_by(rule),
            None if is_inside => self.ask(format!("it changes {}", real.display()), suggest::for_edit()),
            None => Decision {
                blocked_path: Some(real.clone()),
                ..self.ask(
                    format!("{} is outside the workspace", real.display()),
                    suggest::for_outside(self.policy, real, writes),
                )
            },
        }
    }

    fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.plan.steps.iter().flat_map(|step| &step.files)
    }

    fn is_protected(&self, step: &Step, touch: &Touch) -> bool {
        let Policy { cwd, home, protected, .. } = self.policy;
        let takes_all = step.command.as_ref().is_some_and(|command| matches!(command.program(), "rm" | "mv"));
        let holds_them =
            || takes_all && touch.is_tree() && [cwd, home].iter().any(|folder| folder.starts_with(&touch.target.real));
        touch.writes()
            && (is_protected(&touch.target, cwd, home)
                || holds_them()
                || protected.iter().any(|path| touch.target.real.starts_with(path)))
    }

    /// File tools and WebFetch run in this process, where the sandbox does not reach, so no mode lets them out unasked.
    fn leaves_sandbox(&self) -> bool {
        let is_outside = |touch: &Touch| !self.policy.is_inside(&touch.target.real);
        self.policy.sandboxed
            && match self.access {
                Access::Shell { .. } => false,
                Access::Named { need, .. } => *need == Need::Network,
                _ => self.touches().any(is_outside),
            }
    }

    fn leaves_confinement(&self) -> bool {
        let leaves = |step, touch: &Touch| !self.policy.is_inside(&touch.target.real) || self.is_protected(step, touch);
        self.policy.confined_to.is_some()
            && self.plan.steps.iter().any(|step| step.files.iter().any(|touch| leaves(step, touch)))
    }

    fn allowed_by_mode(&self) -> Decision {
        Decision::new(Behavior::Allow, Decider::Mode, format!("the mode {} allows it", self.policy.mode))
    }

    fn ask(&self, reason: String, suggestions: Vec<PermissionUpdate>) -> Decision {
        let reason = format!("{reason}, which the mode {} does not allow by itself", self.policy.mode);
        Decision { suggestions, ..Decision::new(Behavior::Ask, Decider::Mode, reason) }
    }
}

fn allowed_by(rule: &Rule) -> Decision {
    Decision::new(Behavior::Allow, Decider::Rule, format!("{rule} allows it"))
}
