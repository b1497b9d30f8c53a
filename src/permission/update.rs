//! Changes that a host makes to the permissions: applying them, and saving them in a settings file.

use std::io;

use serde_json::{Map, Value};

use super::{Policy, path::real_path, rule::Rule};
use crate::{
    config::{RuleText, settings_path},
    process::{files::Readers, json_file},
    protocol::{Destination, Failure, PermissionChange, PermissionUpdate, RuleValue},
};

/// All of the update applies, or none.
pub fn apply(policy: &mut Policy, update: &PermissionUpdate) -> Result<(), Failure> {
    use PermissionChange::*;
    let destination = update.destination;
    let real = |folder: &String| {
        real_path(&policy.cwd.join(folder)).map_err(|error| Failure::invalid_option(format!("{folder}: {error}")))
    };
    match &update.change {
        SetMode { mode } => policy.set_mode(*mode)?,
        AddDirectories { directories } => {
            let added = directories.iter().map(real).collect::<Result<Vec<_>, _>>()?;
            policy.extra_folders.retain(|folder| !added.contains(folder));
            policy.extra_folders.extend(added);
        }
        RemoveDirectories { directories } => {
            let removed = directories.iter().map(real).collect::<Result<Vec<_>, _>>()?;
            policy.extra_folders.retain(|folder| !removed.contains(folder));
        }
        AddRules { rules, behavior } | ReplaceRules { rules, behavior } | RemoveRules { rules, behavior } => {
            let root = if destination == Destination::UserSettings { &policy.home } else { &policy.cwd };
            let parse = |rule: &RuleValue| {
                let (text, origin, cwd) = (rule.to_string(), "the host".into(), policy.cwd.clone());
                Rule::parse(
                    &RuleText { text, behavior: *behavior, origin, destination, root: root.clone(), cwd },
                    &policy.user_home,
                )
            };
            let named = rules.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
            let goes = |rule: &Rule| {
                matches!(update.change, ReplaceRules { .. }) || named.iter().any(|other| other.text == rule.text)
            };
            policy.rules.retain(|rule| !(rule.destination == destination && rule.behavior == *behavior && goes(rule)));
            if !matches!(update.change, RemoveRules { .. }) {
                policy.rules.extend(named);
            }
        }
    }
    Ok(())
}

/// Writes the update to its destination's file, if it has one, and keeps all else in that file.
pub fn save(policy: &Policy, update: &PermissionUpdate) -> io::Result<()> {
    let Some(path) = settings_path(update.destination, &policy.cwd, &policy.home) else { return Ok(()) };
    let real = real_path(&path)?;
    let is_users = update.destination == Destination::UserSettings;
    if !is_users && !real.starts_with(&policy.cwd) {
        return Err(io::Error::other(format!("{} leads outside the workspace", path.display())));
    }
    let readers = if is_users { Readers::UserIfNew } else { Readers::Usual };
    json_file::edit(&real, readers, |settings| change(json_file::object_at(settings, "permissions")?, &update.change))
}

fn change(permissions: &mut Map<String, Value>, change: &PermissionChange) -> io::Result<()> {
    use PermissionChange::*;
    let (key, named): (String, Vec<String>) = match change {
        SetMode { mode } => {
            permissions.insert("defaultMode".into(), mode.to_string().into());
            return Ok(());
        }
        AddDirectories { directories } | RemoveDirectories { directories } => {
            ("additionalDirectories".into(), directories.clone())
        }
        AddRules { rules, behavior } | ReplaceRules { rules, behavior } | RemoveRules { rules, behavior } => {
            (serde_json::from_value(serde_json::to_value(behavior)?)?, rules.iter().map(ToString::to_string).collect())
        }
    };
    let mut list: Vec<String> =
        permissions.get(&key).cloned().map(serde_json::from_value).transpose()?.unwrap_or_default();
    list.retain(|item| !named.contains(item) && !matches!(change, ReplaceRules { .. }));
    if !matches!(change, RemoveRules { .. } | RemoveDirectories { .. }) {
        list.extend(named);
    }
    permissions.insert(key, list.into());
    Ok(())
}
