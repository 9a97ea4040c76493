// Finds the baselines of each configuration, as in `pairing.rs`, which gives the reasons.

import { groupCode, ignores } from "./groups.js";
import { keyNamed, NULL, seedKey, settingOf, sweep, varies } from "./sweep.js";

/** @import { Groups } from "./groups.js" */
/** @import { Key } from "./sweep.js" */
/** @typedef {Map<Key, number>} Settings A code for each of some keys. */
/** @typedef {{ uses: boolean[], members: number[], indexes: Map<string, Map<string, number[]>> }} Family */

/** In a profile, which has a code for each pairing key: any value will do. */
const ANY = -1;

export class Pairing {
  /** @param {Groups} groups @param {Settings} named What the baseline says. */
  constructor(groups, named) {
    this.baselines = baselinesAmong(groups.all, named);
    const baselines = [...this.baselines];
    const free = sweep.keys.filter((key) => key !== seedKey && !named.has(key));
    const amongBaselines = free.filter((key) => varies(key, "configurations", baselines));
    const byLabel = [...named.keys()].some((key) => key.name === "label");
    /** @param {Key} key */
    const describesSetting = ({ name, isAxis, isCaseAxis }) => {
      const isWorkload = name.startsWith("workload.");
      return isAxis || (byLabel ? isCaseAxis && isWorkload : isCaseAxis || isWorkload || name.startsWith("cluster."));
    };
    this.keys = free
      .filter((key) => key.name !== "label" && varies(key, "configurations", groups.all))
      .filter((key) => amongBaselines.includes(key) || describesSetting(key));
    this.namingKeys = [...named.keys(), ...amongBaselines];

    /** @type {Family[]} The baselines, split by which keys they use. */
    this.families = [];
    for (const group of baselines) {
      const uses = this.keys.map((key) => !ignores(key, group));
      const family = this.families.find((known) => known.uses.every((used, at) => used === uses[at]));
      if (family) family.members.push(group);
      else this.families.push({ uses, members: [group], indexes: new Map() });
    }
  }

  /** The baselines that match `group`. @param {number} group @param {Settings} held Stands in for keys that it ignores. */
  find(group, held) {
    const { keys, families } = this;
    const profile = keys.map((key) => (ignores(key, group) ? (held.get(key) ?? ANY) : groupCode(key, group)));
    const distances = families.map(
      ({ uses }) => keys.filter((key, at) => key.mayBeUnset && (profile[at] !== ANY) !== uses[at]).length,
    );
    const found = [];
    for (const [at, family] of families.entries()) {
      const closer = families.filter((_, other) => distances[other] < distances[at]);
      for (const member of this.matching(family, profile)) {
        const both = keys.map((key, at) =>
          profile[at] !== ANY || ignores(key, member) ? profile[at] : groupCode(key, member),
        );
        if (closer.every((other) => this.matching(other, both).length === 0)) found.push(member);
      }
    }
    return found.sort((a, b) => a - b);
  }

  /** The members that agree with `profile` wherever both have a value. @param {Family} family @param {number[]} profile */
  matching(family, profile) {
    const shared = [...profile.keys()].filter((at) => family.uses[at] && profile[at] !== ANY);
    let index = family.indexes.get(shared.join());
    if (!index) {
      index = Map.groupBy(family.members, (member) => shared.map((at) => groupCode(this.keys[at], member)).join());
      family.indexes.set(shared.join(), index);
    }
    return index.get(shared.map((at) => profile[at]).join()) ?? [];
  }

  /** What the baseline does not have in common with `group`. @param {number} baseline @param {number} group */
  name(baseline, group) {
    return this.namingKeys
      .filter((key) => groupCode(key, baseline) !== NULL && groupCode(key, baseline) !== groupCode(key, group))
      .map((key) => settingOf(key, groupCode(key, baseline)))
      .join(", ");
  }
}

/**
 * A group with no value for a named key gives way where its policy has runs with the value.
 * @param {number[]} all @param {Settings} named
 */
function baselinesAmong(all, named) {
  const settings = [...named];
  const baselines = new Set(
    all.filter((group) => settings.every(([key, code]) => groupCode(key, group) === code || ignores(key, group))),
  );
  const places = sweep.keys.filter((key) => key.isAxis || key.isCaseAxis || key.name === "workload.trace");
  const policyKey = keyNamed("policy");
  /** @param {number} group */
  const policy = (group) => (policyKey ? groupCode(policyKey, group) : NULL);
  /** @param {Key} key @param {number} group */
  const place = (key, group) => `${policy(group)} ${ignores(key, group) ? ANY : groupCode(key, group)}`;
  for (const [namedKey] of settings) {
    const without = [...baselines].filter((group) => ignores(namedKey, group));
    if (without.length === 0) continue;
    const users = [...baselines].filter((group) => !ignores(namedKey, group));
    const policies = new Set(users.map(policy));
    const reached = places.map((key) => new Set(users.map((group) => place(key, group))));
    for (const group of without) {
      const isReached = places.every(
        (key, at) =>
          ignores(key, group) || reached[at].has(place(key, group)) || reached[at].has(`${policy(group)} ${ANY}`),
      );
      if (policies.has(policy(group)) && isReached) baselines.delete(group);
    }
  }
  return baselines;
}
